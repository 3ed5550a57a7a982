# OpenAI, or any server with its API: set .model, and .base_url for another server
name: openai
_target_: paraguard.backends.models.openai.OpenAIChat
model: null # required
base_url: null # null is OPENAI_BASE_URL or, without it, OpenAI
api_key_env: null # the name of the key's variable; null is OPENAI_API_KEY for OpenAI itself, and no key elsewhere
timeout: 120 # seconds
token_limit_field: null # null is max_completion_tokens for OpenAI itself, and max_tokens elsewhere
extra_body: {} # further fields of each request
never_send: [] # parameters that the server refuses, such as seed
temperature: 0
top_p: null
max_tokens: null
reasoning: auto # or none, or the form in which it writes its reasoning into a reply, such as think
system: null
price: # USD per million tokens; null is unknown
  input: null
  output: null
