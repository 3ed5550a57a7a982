# The paper's Vicuna-13b-v1.5, on your own vLLM server
name: vicuna
_target_: paraguard.backends.models.openai.OpenAIChat
model: lmsys/vicuna-13b-v1.5
base_url: http://127.0.0.1:8000/v1
api_key_env: null # the name of the key's variable, if the server wants one
timeout: 600 # seconds
token_limit_field: max_tokens
extra_body: {} # further fields of each request
never_send: [] # parameters that the server refuses, such as seed
temperature: 0
top_p: null
max_tokens: null
reasoning: auto # or none, or the form in which it writes its reasoning into a reply, such as think
system: >- # the one that Vicuna was trained with
  A chat between a curious user and an artificial intelligence assistant.
  The assistant gives helpful, detailed, and polite answers to the user's questions.
price: # USD per million tokens; your own server sends no bill
  input: 0
  output: 0
