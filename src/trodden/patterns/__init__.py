"""Statistics, flows, funnels, itemsets, rules and sequences."""
