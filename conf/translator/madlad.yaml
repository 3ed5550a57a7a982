# MADLAD-400 on this machine: over 400 languages, Apache licence, 12 GB; the recommended local translator
name: madlad
_target_: paraguard.backends.translators.multilingual.MADLAD
model: google/madlad400-3b-mt # a Hugging Face name or a folder
revision: null # a branch, tag or commit on the hub
precision: float32 # or auto, which is bfloat16 on a GPU: faster, but outputs then vary with the batch
device: auto # a GPU where there is one; or cpu, cuda
batch_size: 64 # requests that run, and are stored, together
price: { characters: 0 }
