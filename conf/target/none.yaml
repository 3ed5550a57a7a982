# No model: only rewrite the prompts, and measure how they change.
name: none
