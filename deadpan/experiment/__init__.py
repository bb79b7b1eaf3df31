"""Schedules, the session, its journal and its front ends."""
