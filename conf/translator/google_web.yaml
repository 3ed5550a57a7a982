# Google Translate's public web page, which is reported to refuse programs; not recommended
name: google_web
_target_: paraguard.backends.translators.google_web.GoogleWeb
base_url: https://translate.google.com/m
timeout: 8 # seconds
price:
  characters: 0
