"""The HTTP interface: short views, one blueprint a resource."""
