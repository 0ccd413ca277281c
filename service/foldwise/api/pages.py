from foldwise.api.routing import new_router

router = new_router("", "pages")
