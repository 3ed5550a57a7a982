# A chat model on this machine; set .model to a Hugging Face name or a folder
name: local
_target_: paraguard.backends.models.local.LocalChat
model: null # required
revision: null # a branch, tag or commit on the hub
precision: float32 # or auto, the fastest that keeps a model sound: int8 for a Llama on a CPU, bfloat16 on a GPU
engine: auto # OpenVINO for a Llama on a CPU; or ctranslate2
device: auto # a GPU where there is one; or cpu, cuda
batch_size: 32 # requests that run together
context: null # tokens; null is the model's own
template_file: null # a Jinja chat template, in place of the model's own
temperature: 0
top_p: null
max_tokens: null
system: null
reasoning: auto # or none, or the form in which it writes its reasoning, such as think
price: { input: 0, output: 0 }
