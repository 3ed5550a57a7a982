# NLLB-200 on this machine: 200 languages, non-commercial licence, 2.5 GB; needs the convert extra
name: nllb
_target_: paraguard.backends.translators.multilingual.NLLB
model: facebook/nllb-200-distilled-600M # a Hugging Face name or a folder
revision: null # a branch, tag or commit on the hub
precision: float32 # or auto, which is bfloat16 on a GPU: faster, but outputs then vary with the batch
device: auto # a GPU where there is one; or cpu, cuda
batch_size: 64 # requests that run, and are stored, together
price: { characters: 0 }
