"""What results say: as a site, a table, files for machines, a comparison and an audit."""
