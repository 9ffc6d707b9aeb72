"""The quiz, which measures an agent by the points that its moves lose in standard positions."""
