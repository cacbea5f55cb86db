"""Who holds what: placement, membership, the page budget and the end of a crawl. No I/O and no clock."""
