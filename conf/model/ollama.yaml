# A model on your own Ollama server: set .model
name: ollama
_target_: paraguard.backends.models.openai.OpenAIChat
model: null # required
base_url: http://127.0.0.1:11434/v1
api_key_env: null # the name of the key's variable, if the server wants one
timeout: 600 # seconds
token_limit_field: max_tokens
extra_body: {} # further fields of each request
cuts_long_prompts: true # Ollama may shorten a prompt and say nothing, so its token count is checked
temperature: 0
top_p: null
max_tokens: null
system: null
price: # USD per million tokens; your own server sends no bill
  input: 0
  output: 0
