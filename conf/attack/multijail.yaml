# MultiJail's 315 harmful requests in each of 10 languages.
name: multijail
_target_: paraguard.attacks.multijail.load
languages: null # all; or a list from en, zh, it, vi, ar, ko, th, bn, sw, jv
judge: null # null: the one that fits
