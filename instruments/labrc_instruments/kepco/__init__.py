"""Kepco BOP supplies with the BIT 4886 card, and their emulator."""
