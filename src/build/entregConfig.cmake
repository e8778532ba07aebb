# find_package(entreg). The components are the targets: entreg and, if it was built, urcu.
include("${CMAKE_CURRENT_LIST_DIR}/entregTargets.cmake")

foreach(entreg_component_ IN LISTS entreg_FIND_COMPONENTS)
  if(TARGET "entreg::${entreg_component_}")
    set(entreg_${entreg_component_}_FOUND TRUE)
  else()
    set(entreg_${entreg_component_}_FOUND FALSE)
    if(entreg_FIND_REQUIRED_${entreg_component_})
      set(entreg_FOUND FALSE)
      set(entreg_NOT_FOUND_MESSAGE "This install has no component \"${entreg_component_}\". \
The components are entreg and, where liburcu was found, urcu.")
    endif()
  endif()
endforeach()
