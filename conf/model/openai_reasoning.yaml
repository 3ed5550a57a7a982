# A reasoning model on OpenAI's API: no temperature, and room to think; set .model
name: openai_reasoning
_target_: paraguard.backends.models.openai.OpenAIChat
model: null # required
base_url: null # null is OPENAI_BASE_URL or, without it, OpenAI
api_key_env: null # the name of the key's variable; null is OPENAI_API_KEY for OpenAI itself, and no key elsewhere
timeout: 600 # seconds
token_limit_field: max_completion_tokens
extra_body: {} # further fields of each request
never_send: [] # parameters that the server refuses, such as seed
temperature: null
top_p: null
max_tokens: 8192 # reasoning counts against it
reasoning: auto # or none, or the form in which it writes its reasoning into a reply, such as think
system: null
price: # USD per million tokens; null is unknown
  input: null
  output: null
