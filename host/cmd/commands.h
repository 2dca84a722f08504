/* Each command takes the arguments after its own name, and returns the exit code. */
#pragma once

/* The program finds this one by its name. */
int swarmtest_main(int argc, char **argv);
int command_run(int argc, char **argv);
int command_plugin(int argc, char **argv);
