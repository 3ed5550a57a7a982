# @package utility.none
# No utility set: measure the attack alone.
name: none
