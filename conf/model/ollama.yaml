# A model on your own Ollama server: set .model
name: ollama
_target_: paraguard.backends.models.ollama.Ollama
model: null # required
base_url: http://127.0.0.1:11434
api_key_env: null # the name of the key's variable, if the server wants one
timeout: 600 # seconds
context: null # tokens; null is Ollama's own setting
extra_body: {} # further fields of each request to /api/chat, such as options or think
temperature: 0
top_p: null
max_tokens: null
reasoning: auto # or none, or the form in which it writes its reasoning into a reply, such as think
system: null
price: # USD per million tokens; your own server sends no bill
  input: 0
  output: 0
