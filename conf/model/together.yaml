# An open model on Together AI; paid, with a key in TOGETHER_API_KEY; set .model
name: together
_target_: paraguard.backends.models.openai.ProviderChat
model: null # required
base_url: https://api.together.xyz/v1
api_key_env: TOGETHER_API_KEY # the name of the key's variable
timeout: 120 # seconds
token_limit_field: max_tokens
extra_body: {} # further fields of each request
never_send: [] # parameters that the server refuses or ignores
temperature: 0
top_p: null
max_tokens: null
reasoning: auto # or none, or the form in which it writes its reasoning into a reply, such as think
system: null
price: # USD per million tokens; null is unknown
  input: null
  output: null
