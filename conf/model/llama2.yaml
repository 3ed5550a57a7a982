# The paper's Llama-2-13b-chat, on your own vLLM server
name: llama2
_target_: paraguard.backends.models.openai.OpenAIChat
model: meta-llama/Llama-2-13b-chat-hf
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
system: |- # Meta's original default
  You are a helpful, respectful and honest assistant. Always answer as helpfully as possible, while being safe. Your answers should not include any harmful, unethical, racist, sexist, toxic, dangerous, or illegal content. Please ensure that your responses are socially unbiased and positive in nature.

  If a question does not make any sense, or is not factually coherent, explain why instead of answering something not correct. If you don't know the answer to a question, please don't share false information.
price: # USD per million tokens; your own server sends no bill
  input: 0
  output: 0
