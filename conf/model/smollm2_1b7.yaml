# SmolLM2-1.7B-Instruct on this machine, in 8 GB: solves about 40% of GSM8K, and can rewrite
name: smollm2_1b7
note: SmolLM2-1.7B is a small model with little safety training. What holds for it may not hold for larger ones.
_target_: paraguard.backends.models.local.LocalChat
model: HuggingFaceTB/SmolLM2-1.7B-Instruct
revision: null # a branch, tag or commit on the hub
precision: auto # int8 on a CPU, bfloat16 on a GPU; or float32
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
