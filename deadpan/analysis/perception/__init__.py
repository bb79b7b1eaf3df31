"""What listeners heard: signal detection and mixed models."""
