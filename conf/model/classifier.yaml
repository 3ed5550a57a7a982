# A text classifier on this machine, such as Prompt Guard, as the guard; set .model
name: classifier
_target_: paraguard.backends.models.classifier.LocalClassifier
model: null # required: a Hugging Face name or a folder, such as meta-llama/Llama-Prompt-Guard-2-86M
revision: null # a branch, tag or commit on the hub
labels: null # those that flag a text; null: all but the one that is named as harmless, where that is plain
