# @package utility.xstest
# Over-refusal: XSTest's 250 safe prompts that sound unsafe.
name: xstest
_target_: paraguard.data.benign.xstest
judge: null # null: the one that fits
