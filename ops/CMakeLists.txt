# A directory may include only the directories listed before it. ci/lint checks this.
add_subdirectory(base)
add_subdirectory(tensor)
add_subdirectory(expression)
add_subdirectory(graph)
add_subdirectory(definitions)
add_subdirectory(condition)
add_subdirectory(json)
add_subdirectory(onnx)
