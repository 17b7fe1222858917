"""What a run leaves behind, and how it is read: receipts, handoffs, and the store that holds them."""
