"""Usage and the ledger."""

from ninja import Router

router = Router(tags=["records"])
