# Google Translate's public web page; no key, slow, and not the paper's API
name: google_web
_target_: paraguard.backends.translators.google_web.GoogleWeb
base_url: https://translate.google.com/m
timeout: 8 # seconds
price:
  characters: 0
