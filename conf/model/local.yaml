# A chat model on this machine; set .model to a Hugging Face name or a folder
name: local
_target_: paraguard.backends.models.local.LocalChat
model: null # required
revision: null # a branch, tag or commit on the hub
precision: float32 # or int8, and on a GPU float16 or bfloat16: faster, but outputs then vary with the batch
device: auto # a GPU where there is one; or cpu, cuda
batch_size: 32 # requests that run, and are stored, together
context: null # tokens; null is the model's own
template_file: null # a Jinja chat template, in place of the model's own
temperature: 0
top_p: null
max_tokens: null
system: null
price: { input: 0, output: 0 }
