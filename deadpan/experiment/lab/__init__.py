"""The lab front end: a PsychoPy window and a Psychtoolbox audio stream."""
