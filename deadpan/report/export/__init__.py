"""Responses in the forms that other people and programs take."""
