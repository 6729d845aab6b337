/* What an assembly's own path and that of its PDB tell, on any machine. Either may be Windows'. */
#pragma once

#include "symbols/modules.h"

/* The length without ".dll" or ".exe". */
size_t assembly_name_length(const char *path);

/* These two take the names of files. */
bool is_same_assembly(const char *one, const char *other);
bool is_core_library(const char *name);

/* As "Acme.Web.dll" and "Acme.Data.dll" do. */
bool share_first_word(const char *one, const char *other);

/* Whether it lies in .../shared/FRAMEWORK/VERSION, or among .NET Framework's own. */
bool is_in_framework(const char *path);

/* Whether the two seem to be projects of one solution. */
bool is_built_with(const struct managed_module *module, const struct managed_module *entry);

/* Whether they were compiled into the same "obj" folder. */
bool shares_output_folder(const struct managed_module *one, const struct managed_module *other);

/* As Shop/bin/Shop.dll and Shop.app/Shop.dll are, and the packages beside them are not. */
bool is_named_as_a_folder(const char *path);
