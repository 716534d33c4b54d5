const settings = __SETTINGS__;
