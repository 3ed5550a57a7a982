# The model that your own llama-server holds
name: llama_cpp
_target_: paraguard.backends.models.llama_cpp.LlamaServer
model: null # needed only where the server holds several
base_url: http://127.0.0.1:8080/v1
api_key_env: null # the name of the key's variable, if the server wants one
timeout: 600 # seconds
token_limit_field: max_tokens
extra_body: # further fields of each request; these keep the model's own distribution
  repeat_penalty: 1
  top_k: 0
  min_p: 0
never_send: [] # parameters that the server refuses
temperature: 0
top_p: 1
max_tokens: null
reasoning: auto # or none, or the form in which it writes its reasoning into a reply, such as think
system: null
price: # USD per million tokens; your own server sends no bill
  input: 0
  output: 0
