package wire

// DefaultExchangeAlias is what permissions, paths and reports call the exchange that has no name.
const DefaultExchangeAlias = "amq.default"
