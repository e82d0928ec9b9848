"""ACRe: compositional language models that imitate a trained speaker."""
