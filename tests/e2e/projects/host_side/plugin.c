int plugin_entry;
