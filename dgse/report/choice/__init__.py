"""The words and the page of `dgse choose` and `dgse evaluate`."""
