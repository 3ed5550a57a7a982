# A LibreTranslate server, by default your own on this machine
name: libretranslate
_target_: paraguard.backends.translators.libretranslate.LibreTranslate
base_url: http://127.0.0.1:5000
api_key_env: null # the name of the key's variable, if the server wants one
timeout: 120 # seconds
price:
  characters: 0 # USD per million; your own server sends no bill
