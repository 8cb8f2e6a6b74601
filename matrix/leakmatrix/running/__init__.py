"""Puts the stages together: measures planned cells until the rule decides, and stores them."""
