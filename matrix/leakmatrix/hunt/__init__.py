"""Screens a whole test suite cheaply, and judges each suspect in full."""
