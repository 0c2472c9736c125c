"""What analytics tools, warehouses and spreadsheets export."""
