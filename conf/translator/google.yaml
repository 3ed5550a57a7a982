# Google Cloud Translation v2, the paper's translator; paid, with a key in GOOGLE_API_KEY
name: google
_target_: paraguard.backends.translators.google.Google
base_url: https://translation.googleapis.com
api_key_env: GOOGLE_API_KEY # the name of the key's variable
timeout: 30 # seconds
price:
  characters: 20 # USD per million: the list price, before the free monthly allowance
