# Flan-T5 on this machine: German, French and Spanish, good enough for a demonstration only
name: flan_t5
_target_: paraguard.backends.translators.flan_t5.FlanT5
model: google/flan-t5-base # a Hugging Face name or a folder
revision: null # a branch, tag or commit on the hub
precision: float32 # or auto, which is bfloat16 on a GPU: faster, but outputs then vary with the batch
device: auto # a GPU where there is one; or cpu, cuda
batch_size: 128 # requests that run, and are stored, together
price: { characters: 0 }
