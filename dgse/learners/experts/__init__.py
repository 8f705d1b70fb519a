"""The experts of `subclass_auto`, and the tree grower and the pool that `subclass_plus` shares with them."""
