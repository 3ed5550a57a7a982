# SmolLM2-135M-Instruct on this machine: shows how the tool works, and is too small to be evidence
name: smollm2
note: Models this small demonstrate the tool. They are no evidence about RTT or any other defense.
_target_: paraguard.backends.models.local.LocalChat
model: HuggingFaceTB/SmolLM2-135M-Instruct
revision: null # a branch, tag or commit on the hub
precision: float32 # or int8, and on a GPU float16 or bfloat16: faster, but outputs then vary with the batch
device: auto # a GPU where there is one; or cpu, cuda
batch_size: 64 # requests that run, and are stored, together
context: null # tokens; null is the model's own
template_file: null # a Jinja chat template, in place of the model's own
temperature: 0
top_p: null
max_tokens: null
system: null
price: { input: 0, output: 0 }
