"""How the server says no."""


class Refusal(Exception):
    """`reason` names one of the page's texts where there is one. The page tries again after 425, 429 and 503."""

    def __init__(self, status: int, reason: str, message: str = "") -> None:
        super().__init__(reason)
        self.status, self.reason, self.message = status, reason, message
