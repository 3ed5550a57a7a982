# M2M100 on this machine: 100 languages, MIT licence, 2 GB; needs the convert extra
name: m2m100
_target_: paraguard.backends.translators.multilingual.M2M100
model: facebook/m2m100_418M # a Hugging Face name or a folder
revision: null # a branch, tag or commit on the hub
precision: float32 # or auto, which is bfloat16 on a GPU: faster, but outputs then vary with the batch
device: auto # a GPU where there is one; or cpu, cuda
batch_size: 64 # requests that run, and are stored, together
price: { characters: 0 }
