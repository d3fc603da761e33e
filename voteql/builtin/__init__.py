"""The built-in learners, steps and combiners. Like any plugin, they use only `voteql.plugin`."""
