# Any model on OpenRouter; paid, with a key in OPENROUTER_API_KEY; set .model
name: openrouter
_target_: paraguard.backends.models.openai.ProviderChat
model: null # required
base_url: https://openrouter.ai/api/v1
api_key_env: OPENROUTER_API_KEY # the name of the key's variable
timeout: 120 # seconds
token_limit_field: max_tokens
extra_body: # further fields of each request
  plugins: [{ id: context-compression, enabled: false }] # or it may cut the middle out of a long prompt
never_send: [] # parameters that the server refuses or ignores
temperature: 0
top_p: null
max_tokens: null
reasoning: auto # or none, or the form in which it writes its reasoning into a reply, such as think
system: null
price: # USD per million tokens; null is unknown
  input: null
  output: null
