# A deployment on Azure OpenAI; paid, with a key in AZURE_OPENAI_API_KEY; set .model and .base_url
name: azure
_target_: paraguard.backends.models.openai.ProviderChat
model: null # required
base_url: ??? # https://RESOURCE.openai.azure.com/openai/v1, or a deployment's address with ?api-version=
api_key_env: AZURE_OPENAI_API_KEY # the name of the key's variable
api_key_header: api-key
timeout: 120 # seconds
token_limit_field: max_completion_tokens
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
